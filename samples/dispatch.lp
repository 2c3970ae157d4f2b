\ Three power plants meet a demand of 150 at least cost, within a cap on emissions.
Minimize
 cost: 20 coal + 30 gas + 45 hydro + [ 0.2 coal^2 + 0.2 gas^2 + 0.1 hydro^2 ] / 2
Subject To
 demand: coal + gas + hydro = 150
 emissions: coal + 0.5 gas <= 80
Bounds
 coal <= 100
 gas <= 100
 hydro <= 40
End
