# A world as a map. On it, . is free, # a wall, S a start, and a number a terminal cell with that reward.
kind: grid
description: Two ways round a wall, one of them muddy.
params:                    # change one with --set mud=-0.1
  mud: -0.5
discount: 1
map: |
  .  .  .  .
  S  #  #  +1
  .  M  .  -1
legend:                    # symbols of your own: reward, terminal, wall, start, teleport, jump
  M: {reward: mud}
step_reward: -0.04         # the reward of every other cell
slip: 0.2                  # the chance of going sideways; or {left: 0.1, right: 0.1, back: 0, stay: 0}
convention: state          # a cell pays for being in it (state), landing on it (entry) or leaving it (exit)
coordinates: aima          # cells are (x,y) from 1 at the bottom left; or berkeley, matrix, index
