# As a test, each target makes a short run with a fixed seed. `make fuzz` runs them for longer.
foreach name : [
  'filter',
  'payload',
  'records',
  'cfi_expression',
  'kallsyms',
  'perf_map',
  'dbus',
  'dns',
  'http1',
  'http2',
  'oncrpc',
  'varlink',
]
  target = executable(
    name,
    name + '.c',
    dependencies: systrail_library,
    link_args: '-fsanitize=fuzzer',
  )
  test('fuzz ' + name, target, args: ['-runs=20000', '-seed=1', '-verbosity=0'], timeout: 120)
endforeach
