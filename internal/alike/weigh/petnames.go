package weigh

import "strings"

// petNames has given names, each with the short forms that are not simply its beginning. A form that is usual for
// the other sex too, or for a sibling, is left out.
var petNames = readPetNames(`
	albert bert bertie; alexander sandy sasha sascha sander xander alec; alfred fred freddie; andrew andy drew; ann nancy annie;
	anthony tony; antonio toni tonio; arthur art; augustus gus; barbara babs barbie baerbel; bernard bernie barney; bernhard bernd;
	catherine kate katie kitty cathy; katherine kate katie kitty kathy; katharina katja kathi kaethe; charles charlie chuck chas;
	charlotte lottie lotte; christopher kit; cornelis kees cees; david dave; dmitri dima; dolores lola; dorothy dot dolly dottie;
	edmund ned ted; edward ned ted teddy teddie eddie; ekaterina katya; eleanor nell nora ellie; elisabeth lisa liese elsa else;
	elizabeth liz lizzie beth betty betsy bess bessie libby; enrique quique kike; eugene gene; frances fanny;
	francis frank frankie; francisco paco pancho curro; friedrich fritz; giovanni gianni vanni; giuseppe beppe peppe pino;
	guadalupe lupe lupita; guillermo memo; harold harry hal; heinrich heinz heiner; helen nell nellie; hendrik henk rik; henry harry hal hank;
	herbert bert bertie; ignacio nacho; isaac ike; ivan vanya; jacob jake jaap; james jim jimmy jimmie jamie; jesus chus chuy;
	johannes hans hannes; john jack johnny; jose pepe; josef sepp jupp; joseph joe joey; katarzyna kasia; lawrence larry laurie;
	leonard len lenny; malgorzata gosia; manuel manolo; margaret maggie peggy peg meg madge greta; margarete grete gretel;
	mary molly polly; matilda tilly; michael mike mick mickey; mikhail misha; natalia natasha; nicholas nick nicky; nikolaus klaus;
	patricia patty trish; patrick paddy; rebecca becky; richard dick rick ricky richie; robert bob bobby rob bert; rosario charo;
	sarah sally sadie; stephen steve steven; susan sue susie; theodore ted teddy; thomas tom tommy tommie; ursula uschi; virginia ginny;
	vladimir volodya vova; walter walt wally; willem wim pim; william bill billy billie; wolfgang wolf`)

func readPetNames(written string) map[[2]string]bool {
	all := map[[2]string]bool{}
	for entry := range strings.SplitSeq(written, ";") {
		names := strings.Fields(entry)
		for _, pet := range names[1:] {
			all[[2]string{pet, names[0]}] = true
		}
	}
	return all
}

// isPetName reports whether a name is a usual short form of another, or its start with an ending, as Eddie is of Edward.
func isPetName(pet, name string) bool {
	if petNames[[2]string{pet, name}] {
		return true
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(pet, "ie"), "y")
	if n := len(stem); stem == pet || n < 2 || pet == name {
		return false
	} else if stem[n-1] == stem[n-2] {
		stem = stem[:n-1]
	}
	return strings.HasPrefix(name, stem)
}
