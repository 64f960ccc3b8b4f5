from loopcraft.cli import main

main()
