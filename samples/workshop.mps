* A workshop plans its week: the most profit from its wood and its hours.
NAME          WORKSHOP
OBJSENSE
    MAX
ROWS
 N  profit
 L  wood
 L  hours
 G  orders
COLUMNS
    chairs    profit    45             wood      5
    chairs    hours     10             orders    1
    tables    profit    80             wood      20
    tables    hours     15
RHS
    limits    wood      400            hours     450
    limits    orders    10
BOUNDS
 UP stock     tables    30
ENDATA
