# Three Vectors, one Vector, a Dart and a Terrier.
payload: 1 t
stages:
  - {dry_mass: 18 t, fuel_mass: 44 t, thrust: 3000 kN, isp: 315 s, isp_sea_level: 295 s, drag_area: 6 m^2}
  - {dry_mass: 6.2 t, fuel_mass: 16 t, thrust: 1000 kN, isp: 315 s, isp_sea_level: 295 s, drag_area: 2.5 m^2}
  - {dry_mass: 1.55 t, fuel_mass: 4 t, thrust: 180 kN, isp: 340 s, isp_sea_level: 290 s, drag_area: 1.23 m^2}
  - {dry_mass: 0.75 t, fuel_mass: 2 t, thrust: 60 kN, isp: 345 s, isp_sea_level: 85 s, drag_area: 1.23 m^2}
max_dynamic_pressure: 150 kPa
