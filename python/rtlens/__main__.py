from _rtlens_command import main

main()
