description: Photographs in 100 classes and 20 superclasses, 32x32 colour
homepage: https://www.cs.toronto.edu/~kriz/cifar.html
citation: Krizhevsky (2009)
mirrors:
  - https://www.cs.toronto.edu/~kriz/
  - https://dataset.bj.bcebos.com/cifar/
files:
  cifar-100-python.tar.gz:
    hash: sha256:85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7
    size: 169001437
from:
  train: cifar-100-python.tar.gz/cifar-100-python/train
  test: cifar-100-python.tar.gz/cifar-100-python/test
format: pickle
sources:
  features:
    select: data
    shape: [3, 32, 32]
    axes: [batch, channel, height, width]
  coarse_labels:
    select: coarse_labels
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [
      aquatic_mammals, fish, flowers, food_containers, fruit_and_vegetables,
      household_electrical_devices, household_furniture, insects, large_carnivores,
      large_man-made_outdoor_things, large_natural_outdoor_scenes, large_omnivores_and_herbivores,
      medium_mammals, non-insect_invertebrates, people, reptiles, small_mammals, trees, vehicles_1,
      vehicles_2]
  fine_labels:
    select: fine_labels
    shape: [1]
    dtype: uint8
    axes: [batch, index]
    classes: [
      apple, aquarium_fish, baby, bear, beaver, bed, bee, beetle, bicycle, bottle, bowl, boy,
      bridge, bus, butterfly, camel, can, castle, caterpillar, cattle, chair, chimpanzee, clock,
      cloud, cockroach, couch, crab, crocodile, cup, dinosaur, dolphin, elephant, flatfish, forest,
      fox, girl, hamster, house, kangaroo, keyboard, lamp, lawn_mower, leopard, lion, lizard,
      lobster, man, maple_tree, motorcycle, mountain, mouse, mushroom, oak_tree, orange, orchid,
      otter, palm_tree, pear, pickup_truck, pine_tree, plain, plate, poppy, porcupine, possum,
      rabbit, raccoon, ray, road, rocket, rose, sea, seal, shark, shrew, skunk, skyscraper, snail,
      snake, spider, squirrel, streetcar, sunflower, sweet_pepper, table, tank, telephone,
      television, tiger, tractor, train, trout, tulip, turtle, wardrobe, whale, willow_tree, wolf,
      woman, worm]
