kind: rules
description: >-
  The dice game Pig, against a perfect opponent. Roll to build up a pot, or hold to bank it; a 1 loses the
  pot, scores a single point and ends your turn. The first to the goal wins, and a value is your chance of that.
params: {goal: 20, sides: 4}
variables:
  turn: [you, rival]
  yours: 0..goal
  theirs: 0..goal
  pot: 0..goal
start: {turn: you, yours: 0, theirs: 0, pot: 0}
terminal: yours == goal or theirs == goal
reward: yours == goal
opponent: turn == rival
let:
  score: yours if turn == you else theirs
actions:
  roll:
    steps:
      - draw:
          die: uniform(1, sides)
        next:
          pot: 1 if die == 1 else min(pot + die, goal - score)
      - if: die == 1 or score + pot == goal
        next: &bank
          yours: yours + pot if turn == you else yours
          theirs: theirs + pot if turn == rival else theirs
          pot: 0
          turn: rival if turn == you else you
  hold:
    when: pot > 0
    next: *bank
