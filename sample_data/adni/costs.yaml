# The price of each scan, as in the RAS paper: a PET scan costs twice a reading from MRI.
FDG: 1.0
AV45: 1.0
Hippocampus: 0.5
Entorhinal: 0.5
