Maximize
 3 x + 2 y
Subject To
 cap: x + y <= 4
Bounds
 x <= 1
End
