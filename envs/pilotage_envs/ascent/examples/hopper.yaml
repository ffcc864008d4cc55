# A probe for the smallest moons, on a throttled-down engine.
payload: 600 kg
stages:
  - {dry_mass: 50 kg, fuel_mass: 200 kg, thrust: 2 kN, isp: 315 s}
max_turn_rate: 20 deg/s
