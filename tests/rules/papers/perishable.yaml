kind: rules
description: Stock that perishes, sold oldest first, with a day's lead time (De Moor and others, 2022).
discount: 0.99
objective: minimize
params: {life: 3, most: 10, price: 3, shortage: 5, waste: 7, holding: 1, demands: range(31)}
variables:
  stock: {size: life, of: 0..most}   # the oldest first
start: {stock: 0}
actions:
  order:
    args: {units: 0..most}
    draw:
      demand: gamma(4, 1, demands)
    let:
      left: '[clip(sum(stock[:age + 1]) - demand, 0, stock[age]) for age in range(life)]'
    reward: price * units + shortage * max(demand - sum(stock), 0) + waste * left[0] + holding * sum(left[1:])
    next:
      stock: left[1:] + [units]
