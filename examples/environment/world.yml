# An empty account, in which time passes 100 times as fast.
speed: 100
