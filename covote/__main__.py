from covote.cli import main

main()
