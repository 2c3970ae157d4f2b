Minimize
 x
Subject To
 floor: x + y >= 3
 cap: x + y <= 2
End
