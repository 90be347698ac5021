# A world as rules: state variables, and actions that are small random programs.
kind: rules
description: A shop that orders stock each morning.
params:                    # change one with --set price=6
  shelf: 5
  price: 4
  cost: 2
discount: 0.95
variables:                 # a range, bool, or a list of numbers or symbols
  stock: 0..shelf
start: {stock: 0}
actions:
  order:
    args:                  # one action for each value: order(0), order(1), ...
      units: 0..shelf
    when: stock + units <= shelf
    draw:                  # what chance decides
      demand: uniform(0, 3)
    let:                   # names for the lines below
      sold: min(demand, stock + units)
    reward: price * sold - cost * units - 0.1 * stock
    next:
      stock: stock + units - sold
