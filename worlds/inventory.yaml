kind: rules
description: Order stock that arrives some days later. Unmet demand is lost, and so is what the shelf cannot hold.
objective: minimize
discount: 0.95
params:
  shelf: 12
  largest_order: 5
  lead_time: 2
  mean_demand: 2
  order_cost: 3       # for each order, whatever its size
  holding_cost: 0.5   # for each unit left at night
  lost_sale_cost: 6
variables:
  stock: 0..shelf
  coming: {size: lead_time, of: 0..largest_order}   # coming[0] arrives tonight
start: {stock: 0, coming: 0}
actions:
  order:
    args: {units: 0..largest_order}
    draw:
      demand: poisson(mean_demand, 2 * shelf)
    let:
      left: max(stock - demand, 0)
      queue: coming + [units]
    reward: order_cost * (units > 0) + holding_cost * left + lost_sale_cost * max(demand - stock, 0)
    next:
      stock: min(left + queue[0], shelf)
      coming: queue[1:]
