"""The command that looks at a project."""

from ras_cli.cli import options
from ras_cli.cli.terminal import printable


def status(project: options.ProjectDir = None) -> None:
    """Say what a project holds and which command comes next.

    Example: ras status -p adni.ras
    """
    from ras_cli.cli.summaries import holdings, next_step
    from ras_cli.store.folder import Folder

    folder = Folder(options.project_path(project))
    generation = folder.read(cohort=True)
    print(printable("\n".join([*holdings(folder, generation), next_step(folder, generation)])), flush=True)
