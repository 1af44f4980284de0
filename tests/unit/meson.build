cmocka = dependency('cmocka')
foreach name : [
  'base',
  'filter',
  'linux',
  'payload',
  'dwarf_expression',
  'jit_symbols',
  'kernel_symbols',
  'dbus',
  'dns',
  'http1',
  'http2',
  'oncrpc',
  'sniff',
  'varlink',
]
  test(name, executable(name, name + '.c', dependencies: [systrail_library, cmocka]))
endforeach

triplet = meson.is_cross_build() ? [host_machine.cpu_family() + '-linux-gnu'] : []
samples = custom_target(
  output: 'built-samples',
  command: [files('samples/build'), '@OUTPUT@', triplet],
  depend_files: files('samples/arm64.s', 'samples/i386.s', 'samples/library.c'),
)
# These look for their own functions' names and lines, which link-time optimisation would change.
foreach name : ['symbols', 'unwind']
  test(
    name,
    executable(name, name + '.c', c_args: ['-g', '-fno-lto'], dependencies: [systrail_library, cmocka]),
    env: {'SAMPLES': samples.full_path()},
    depends: samples,
  )
endforeach
