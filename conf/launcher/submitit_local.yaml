timeout_min: 1440
