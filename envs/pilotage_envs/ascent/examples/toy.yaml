# The ship of AscentOptimization.jl: 2,000 m/s of Δv, and thrust twice its weight on the toy planet.
stages:
  - {dry_mass: 20 kg, fuel_mass: 127.781122 kg, thrust: 29.5562244 kN, exhaust_speed: 1000 m/s}
max_turn_rate: 360 deg/s  # the whole climb takes two seconds
