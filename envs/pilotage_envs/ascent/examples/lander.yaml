# A crewed lander on a Terrier.
payload: 4 t
stages:
  - {dry_mass: 0.875 t, fuel_mass: 3 t, thrust: 60 kN, isp: 345 s, isp_sea_level: 85 s, drag_area: 4.9 m^2}
max_turn_rate: 15 deg/s
