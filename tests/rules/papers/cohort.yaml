kind: rules
description: The Sick-Sicker cohort, with mortality by age (Alarid-Escudero and others, 2023).
data:
  rate: {file: life.csv, column: rate, key: age}
params:
  worth: 100000
  falls_sick: 0.15
  recovers: 0.5
  worsens: 0.105
  hazard: {healthy: 1, sick: 3, sicker: 10}
  care: {healthy: 2000, sick: 4000, sicker: 15000}
  quality: {healthy: 1, sick: 0.75, sicker: 0.5}
  drug: 13000
  odds_ratio: 0.6
discount: 1 / 1.03
variables: {age: 25..99, health: [healthy, sick, sicker]}
start: {age: 25, health: healthy}
actions:
  live:
    args: {treated: bool}
    when: health == sick or not treated
    steps:
      - draw:
          dies: bernoulli(1 - exp(-rate[age] * hazard[health]))
        reward: worth * quality[health] - care[health] - drug * treated
        end: dies or age == 99
        next: {age: age + 1}
      - let:
          up: (1 - exp(-recovers)) * (health == sick)
          down: 1 - exp(-falls_sick if health == healthy else -worsens * (odds_ratio if treated else 1))
      - draw:
          move: {-1: up, 1: down, 0: 1 - up - down}
        next:
          health: healthy if move < 0 else health if move == 0 else sick if health == healthy else sicker
