from fuserec.cli import main

main()
