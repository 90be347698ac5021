kind: rules
description: Blackjack for one from a single pack, where each card that you hold changes the odds of the next.
params:
  limit: 21
  points: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
  pack: [4, 4, 4, 4, 4, 4, 4, 4, 4, 16]   # how many cards there are of each kind
variables:
  held:
    size: len(pack)
    of: 0..max(pack)
start: {held: 0}
let:
  total: sum(held[kind] * points[kind] for kind in range(len(pack)))
  left: '[pack[kind] - held[kind] for kind in range(len(pack))]'
actions:
  stop: {reward: total, end: true}
  draw:
    when: sum(left) > 0
    draw:
      kind: weighted(left)
    end: total + points[kind] > limit
    next:
      held[kind]: held[kind] + 1
