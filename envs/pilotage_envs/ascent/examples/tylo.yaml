# A heavy lander on a Poodle.
payload: 3 t
stages:
  - {dry_mass: 2.75 t, fuel_mass: 8 t, thrust: 250 kN, isp: 350 s}
