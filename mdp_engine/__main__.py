from mdp_engine.cli.app import main

main()
