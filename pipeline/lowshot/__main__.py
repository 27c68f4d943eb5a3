from lowshot.cli.main import main

main()
