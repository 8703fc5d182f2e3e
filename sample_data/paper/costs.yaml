# x1 decides the outcome, x2 is a cheap and noisy sign of it, and x3 and x4 tell nothing.
x1: 1.0
x2: 0.1
x3: 1.0
x4: 1.0
