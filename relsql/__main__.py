from relsql.cli import main

main()
