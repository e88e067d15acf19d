from gapwood.cli import main

raise SystemExit(main())
