"""Run the command line from a checkout: python cli.py solve aima-4x3"""

from mdp_engine.__main__ import main

if __name__ == "__main__":
    main()
