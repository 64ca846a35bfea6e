"""`hopefear compile`."""

from hopefear.errors import counted
from hopefear.options.declaring import THREADS, Options, option


class CompileOptions(Options):
    portable: bool = option(False, "compile for most processors of this kind, not just this one")
    threads: int | None = option(None, THREADS)


def fill_cache(options: CompileOptions) -> None:
    from hopefear.runtime.compiling.ahead import compile_all
    from hopefear.runtime.compiling.cache import cache_folder
    from hopefear.runtime.parallel import Workers

    kernels, new = compile_all(options.portable, Workers(options.threads, progress=True))
    print(f"{cache_folder()} has all {counted(kernels, 'kernel')}; {new} were new.")
