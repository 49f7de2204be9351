stable: 1.26.4
