kind: table
description: A car that earns more by going fast, until it overheats, in the style of Berkeley's CS188.
discount: 0.9
start: cool
states:
  cool:
    actions:
      slow: {to: cool, reward: 1}
      fast: {to: {cool: 1/2, warm: 1/2}, reward: 2}
  warm:
    actions:
      slow: {to: {cool: 1/2, warm: 1/2}, reward: 1}
      fast: {to: overheated, reward: -10}
  overheated: {terminal: true}
