# A small station module on a 2.5 m stack: a Skipper, then a Poodle.
payload: 4 t
stages:
  - {dry_mass: 5.2 t, fuel_mass: 16 t, thrust: 650 kN, isp: 320 s, isp_sea_level: 280 s, drag_area: 4.9 m^2}
  - {dry_mass: 2.25 t, fuel_mass: 4 t, thrust: 250 kN, isp: 350 s, isp_sea_level: 90 s, drag_area: 4.9 m^2}
