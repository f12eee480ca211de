from twinband.cli import main

main()
