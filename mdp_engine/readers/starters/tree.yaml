# A search tree to continue. Try it with: mdp search THIS_FILE --winner black --exploration 0.5
kind: tree
description: Twenty playouts of a game in which black is to move.
players: [white, black]    # whose wins the root counts, then its children, and so on by turns
root:
  8/20:                    # wins/playouts, and after a colon the children
    - left 9/12:           # a name is optional
        - 2/7: [3/4, 2/2]
        - 1/4: [0/0]       # the new leaf, from which the playout is made
    - middle 2/5
    - right 1/3
