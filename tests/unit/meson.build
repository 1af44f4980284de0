cmocka = dependency('cmocka')
foreach name : [
  'base',
  'filter',
  'linux',
  'payload',
  'kernel_symbols',
]
  test(name, executable(name, name + '.c', dependencies: [systrail_library, cmocka]))
endforeach
