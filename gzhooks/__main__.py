from gzhooks.cli.main import main

raise SystemExit(main())
