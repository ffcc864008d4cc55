# A light lander on a Terrier, for Duna's thin air.
payload: 2.5 t
stages:
  - {dry_mass: 0.875 t, fuel_mass: 3 t, thrust: 60 kN, isp: 345 s, isp_sea_level: 85 s, drag_area: 4.9 m^2}
