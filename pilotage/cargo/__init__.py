"""Plans for cargo maps. `pilotage.cargo.solving.solve` is the function behind the command."""
