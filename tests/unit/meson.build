cmocka = dependency('cmocka')
foreach name : [
]
  test(name, executable(name, name + '.c', dependencies: [systrail_library, cmocka]))
endforeach
