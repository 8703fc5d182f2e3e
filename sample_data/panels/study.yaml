# No time column: one row per patient, and tests are ordered one by one until the answer is clear.
id: patient
outcome: {column: diagnosis, alert: iron_deficiency}
subgroups: [sex]
