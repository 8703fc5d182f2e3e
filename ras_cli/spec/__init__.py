"""The one statement of what is valid: users' files, stored metadata and output rows."""
