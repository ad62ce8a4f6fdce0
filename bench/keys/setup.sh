need_packages aspell aspell-en hunspell hunspell-en-us python3.11-doc wamerican
