#include "connect_four/game.h"
#include "driver.h"

int main(int count, char** arguments) {
  driver::play_batch<connect_four::Game>("connect_four", driver::actions_wanted(count, arguments));
}
