return require("worldhost").World:extend("Arena")
