Maximize
 x
Subject To
 ahead: y - x >= 1
End
