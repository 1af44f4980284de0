cmocka = dependency('cmocka')
foreach name : [
  'jit_symbols',
  'kernel_symbols',
]
  test(name, executable(name, name + '.c', dependencies: [systrail_library, cmocka]))
endforeach
