id: patient
time: time
outcome: {column: outcome, alert: 1, threshold: 0.5}
interval: {min: 0.2, max: 1.0}
