executable('load', 'load.c')
executable('empty', 'empty.c', embedded_bpf['st_empty'], dependencies: systrail_library)
