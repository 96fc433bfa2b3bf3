from ragcaliper.cli import main

main()
